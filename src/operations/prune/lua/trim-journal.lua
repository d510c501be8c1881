#!lua flags=allow-oom
-- Deletes the front of the journal, and notes how far it now reaches back. Commits only append to it.
--   KEYS  journal, totals, followers
--   ARGV  the field of totals for the note, the cursor of the last event to delete
-- Returns 0, having deleted nothing, if a follower still needs one of the events.
local function number(cursor) return tonumber(string.match(cursor or '0', '^%d+')) end
local mark, last = ARGV[1], ARGV[2]

if number(redis.call('HGET', KEYS[2], mark)) >= number(last) then return 1 end
for _, cursor in ipairs(redis.call('HVALS', KEYS[3])) do
  if number(cursor) < number(last) then return 0 end
end
redis.call('XTRIM', KEYS[1], 'MINID', string.format('%d', number(last) + 1))
redis.call('HSET', KEYS[2], mark, last)
return 1
