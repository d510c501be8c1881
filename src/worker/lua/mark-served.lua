#!lua flags=allow-oom
-- Marks a shop as served, and leaves the service's settings where clients find them. A full Redis allows it.
--   KEYS  format, admission, replicated
--   ARGV  the format, the backlog limit, the replicas required ('' for the default)
redis.call('SET', KEYS[1], ARGV[1], 'NX')
redis.call('SET', KEYS[2], ARGV[2])
if ARGV[3] == '' then redis.call('HDEL', KEYS[3], 'required') else redis.call('HSET', KEYS[3], 'required', ARGV[3]) end
