#!lua flags=allow-oom
-- Makes a shop that clients can send to at once, unless it exists.
--   KEYS  format, the queue's prefix, admission, replicated
--   ARGV  the format, the prefix, the backlog's limit or '', then the fields and policies of the services that run
if redis.call('EXISTS', KEYS[1]) == 1 then return end
redis.call('SET', KEYS[2], ARGV[2])
if ARGV[3] ~= '' then redis.call('SET', KEYS[3], ARGV[3]) end
if #ARGV > 3 then redis.call('HSET', KEYS[4], unpack(ARGV, 4)) end
redis.call('SET', KEYS[1], ARGV[1])
