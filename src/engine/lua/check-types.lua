#!lua flags=no-writes
-- Finds a key that a write would fail on. One call, because a command per key costs a reply each.
--   KEYS  the keys
--   ARGV  for each, a probe: a read that fails on the same types as the write
-- Returns the first key of another type, or nil.
for i = 1, #KEYS do
  local size = redis.pcall(ARGV[i], KEYS[i])
  if type(size) == 'table' then return string.find(size.err, 'WRONGTYPE', 1, true) and KEYS[i] or size end
end
return false
