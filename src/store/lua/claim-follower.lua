#!lua flags=allow-oom
-- Takes or renews a follower's lease, unless someone else holds it.
--   KEYS[1]  the follower
--   ARGV     the caller's token, for how many ms
-- Returns 1 if the caller now holds it, and the follower's epoch, settings and problem. Nothing if it was removed.
local holder, heldUntil, epoch, settings, problem =
  unpack(redis.call('HMGET', KEYS[1], 'holder', 'heldUntil', 'epoch', 'settings', 'problem'))
if not epoch then return end
local time = redis.call('TIME')
local nowMs, leaseMs = time[1] * 1000 + math.floor(time[2] / 1000), tonumber(ARGV[2])
-- A lease that lies far ahead was taken by another primary's clock.
local free = not holder or holder == ARGV[1] or tonumber(heldUntil) <= nowMs or tonumber(heldUntil) > nowMs + 60000
if free then redis.call('HSET', KEYS[1], 'holder', ARGV[1], 'heldUntil', string.format('%d', nowMs + leaseMs)) end
return { free and 1 or 0, epoch, settings, problem }
