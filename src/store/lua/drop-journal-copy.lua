#!lua flags=allow-oom
-- Deletes the copy of the journal and its lease, unless someone else holds that.
--   KEYS     the copy, the lease
--   ARGV[1]  the caller's token
local holder = redis.call('GET', KEYS[2])
if not holder or holder == ARGV[1] then redis.call('UNLINK', KEYS[1], KEYS[2]) end
