#!lua flags=allow-oom
-- Changes a shop's entry in the list, unless someone else has.
--   KEYS[1]  the list
--   ARGV     the shop, the entry that it is expected to have or '', its new entry, a new stamp, and 'yes' if services
--            must read the list again
-- Returns 1 if it did.
if (redis.call('HGET', KEYS[1], ARGV[1]) or '') ~= ARGV[2] then return 0 end
redis.call('HSET', KEYS[1], ARGV[1], ARGV[3])
if ARGV[5] == 'yes' or redis.call('HEXISTS', KEYS[1], '') == 0 then redis.call('HSET', KEYS[1], '', ARGV[4]) end
return 1
