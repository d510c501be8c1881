#!lua flags=allow-oom
-- Says that a service still serves a shop that sleeps. `announce` is announce-policy.lua.
--   KEYS  replicated, admission, workers, format, head, the queue's waiting jobs
--   ARGV  those of announce-policy.lua, then the worker's id or '', and for how many ms it counts
-- Returns how many workers there are, the head, and whether a job waits. Nothing if the shop is gone or going.
local format, head = unpack(redis.call('MGET', KEYS[4], KEYS[5]))
if not tonumber(format) then return end
local nowMs = announce()
if ARGV[4] ~= '' then redis.call('ZADD', KEYS[3], nowMs + ARGV[5], ARGV[4]) end
return { redis.call('ZCOUNT', KEYS[3], nowMs + 1, '+inf'), head or '', redis.call('EXISTS', KEYS[6]) }
