#!lua flags=no-writes
-- Finds a key that a write would fail on. One call, because a TYPE per key costs a reply each.
--   KEYS  the keys
--   ARGV  the type that each must have, if it exists
-- Returns the first key of another type, or nil.
for i = 1, #KEYS do
  local found = redis.call('TYPE', KEYS[i]).ok
  if found ~= ARGV[i] and found ~= 'none' then return KEYS[i] end
end
return false
