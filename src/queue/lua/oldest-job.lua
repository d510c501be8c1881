#!lua flags=no-writes
-- Finds how long the jobs at the front of a queue have been due.
--   KEYS     wait, paused, active, prioritized
--   ARGV[1]  the prefix of the jobs' keys
-- Returns the longest such time in ms, or 0.
local time = redis.call('TIME')
local nowMs, longest = time[1] * 1000 + math.floor(time[2] / 1000), 0

local function look(id)
  if not id then return end
  local job = redis.call('HMGET', ARGV[1] .. id, 'timestamp', 'opts')
  -- BullMQ clears the field `delay` once a job is due, and leaves the option.
  local delay = tonumber(string.match(job[2] or '', '"delay":(%d+)')) or 0
  longest = math.max(longest, nowMs - (tonumber(job[1]) or nowMs) - delay)
end

for i = 1, 3 do look(redis.call('LINDEX', KEYS[i], -1)) end
look(redis.call('ZRANGE', KEYS[4], 0, 0)[1])
return longest
