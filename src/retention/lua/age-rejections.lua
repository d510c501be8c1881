#!lua flags=allow-oom
-- Deletes the old rejections of one page. Nothing else depends on a rejection, so this needs no commit.
--   KEYS     the rejections, the shop's turn
--   ARGV     cursor, count, the time before which they go, where a record's time starts and ends
-- Returns the next cursor, and the oldest time that stays (nil if none does); or nil if it did nothing.
local cursor, count, beforeMs, timeFrom, timeTo = ARGV[1], ARGV[2], tonumber(ARGV[3]), ARGV[4], ARGV[5]

-- A deletion aborts a commit that watches the rejections, so this yields to a worker that has had to take the turn.
if redis.call('EXISTS', KEYS[2]) == 1 then return false end

local page = redis.call('HSCAN', KEYS[1], cursor, 'COUNT', count)
local flat, oldest = page[2], false
for i = 1, #flat, 2 do
  local atMs = tonumber(string.sub(flat[i + 1], timeFrom, timeTo), 36)
  if atMs and atMs < beforeMs then
    redis.call('HDEL', KEYS[1], flat[i])
  elseif atMs and (not oldest or atMs < oldest) then
    oldest = atMs
  end
end
return { page[1], oldest }
