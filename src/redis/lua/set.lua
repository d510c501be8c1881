#!lua flags=allow-oom
-- SET, which a full Redis allows only in a script.
redis.call('SET', KEYS[1], ARGV[1])
