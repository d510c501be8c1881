#!lua flags=allow-oom
-- Raises the format and the revision, and lowers neither. A shop from an earlier format is marked as migrating.
--   KEYS  format, revision, totals
--   ARGV  what the first two must at least be, the field of totals for the mark
local format = redis.call('GET', KEYS[1])
if format and tonumber(format) < tonumber(ARGV[1]) then redis.call('HSET', KEYS[3], ARGV[3], 1) end
for i = 1, 2 do
  if tonumber(redis.call('GET', KEYS[i]) or 0) < tonumber(ARGV[i]) then redis.call('SET', KEYS[i], ARGV[i]) end
end
