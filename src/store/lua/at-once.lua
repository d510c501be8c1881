#!lua flags=no-writes
-- Runs reads at one moment. MULTI would too, but Redis refuses it past maxmemory.
--   KEYS  the key of each read
--   ARGV  for each read, a JSON list of strings: its command, and what follows the key
local replies = {}
for i, key in ipairs(KEYS) do
  local read = cjson.decode(ARGV[i])
  replies[i] = redis.call(read[1], key, unpack(read, 2))
end
return replies
