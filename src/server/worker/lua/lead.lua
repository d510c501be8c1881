#!lua flags=allow-oom
-- Takes or renews the lead of a shop, and tells the other workers how busy its leader is.
--   KEYS  the lead, what its holder tells
--   ARGV  the caller's token, for how many ms, what it tells, the token of a leader that it relieves or ''
-- Returns the leader's token, and what the leader tells.
local leader, told = unpack(redis.call('MGET', KEYS[1], KEYS[2]))
if leader and leader ~= ARGV[1] and leader ~= ARGV[4] then return { leader, told } end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
redis.call('SET', KEYS[2], ARGV[3], 'PX', ARGV[2])
return { ARGV[1], ARGV[3] }
