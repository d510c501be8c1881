#!lua flags=no-writes
-- Reads one field or member from each of many keys.
--   KEYS      the keys
--   ARGV[1]   HGET or SISMEMBER
--   ARGV[2..] the field or member for each key
-- Returns for each key its value ('1' for a member), nil if absent, or 0 if the key has the wrong type.
local try, KEYS, ARGV = redis.pcall, KEYS, ARGV
local command = ARGV[1]
local values = {}
for i = 1, #KEYS do
  local value = try(command, KEYS[i], ARGV[i + 1])
  if value == 1 then
    value = '1'
  elseif value == 0 then
    value = false
  elseif type(value) == 'table' then
    if not string.find(value.err, 'WRONGTYPE', 1, true) then return value end
    value = 0
  end
  values[i] = value
end
return values
