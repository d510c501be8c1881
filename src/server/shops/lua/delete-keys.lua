#!lua flags=allow-oom
-- Deletes keys of a shop that is being removed or was, unless its name is in use again.
--   KEYS     format, then the keys
--   ARGV[1]  the format of a shop that is being removed
-- Returns 1 if it did.
if (redis.call('GET', KEYS[1]) or ARGV[1]) ~= ARGV[1] then return 0 end
redis.call('UNLINK', unpack(KEYS, 2))
return 1
