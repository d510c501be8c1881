#!lua flags=allow-oom
-- A write for WAIT to wait on. It is a script so that reads still work when Redis is full.
--   KEYS[1]  the fence
return redis.call('INCR', KEYS[1])
