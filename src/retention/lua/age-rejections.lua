#!lua flags=allow-oom
-- Deletes the old rejections of one page. Nothing else depends on a rejection, so this needs no commit.
--   KEYS[1]  the rejections
--   ARGV     cursor, count, the time before which they go, where a record's time starts and ends
-- Returns the next cursor, and the oldest time that stays (nil if none does).
local cursor, count, beforeMs, timeFrom, timeTo = ARGV[1], ARGV[2], tonumber(ARGV[3]), ARGV[4], ARGV[5]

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
