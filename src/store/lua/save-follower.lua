#!lua flags=allow-oom
-- Notes how a follower is getting on, unless it has passed to another process or an operator has moved it.
--   KEYS  followers, the follower
--   ARGV  its id, the caller's token, the epoch that the caller knows, its new cursor or '', then fields and values
-- Returns 1 if it did.
local holder, epoch = unpack(redis.call('HMGET', KEYS[2], 'holder', 'epoch'))
if holder ~= ARGV[2] or epoch ~= ARGV[3] then return 0 end
if ARGV[4] ~= '' then redis.call('HSET', KEYS[1], ARGV[1], ARGV[4]) end
redis.call('HSET', KEYS[2], unpack(ARGV, 5))
return 1
