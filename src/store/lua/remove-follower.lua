#!lua flags=allow-oom
-- Removes a follower, with its secrets.
--   KEYS     followers, the follower
--   ARGV[1]  its id
-- Returns 1 if there was one.
redis.call('DEL', KEYS[2])
return redis.call('HDEL', KEYS[1], ARGV[1])
