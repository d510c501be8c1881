#!lua
-- Copies some entries of the journal, changing the text of a few. A copy that is complete replaces the journal.
--   KEYS  journal, copy, totals
--   ARGV  the field of totals that counts replacements, its value when the copy began, for how many ms the copy stays,
--         the last event copied so far, the last to copy or '+', how many entries at most, pairs of an event and a text
-- Returns the last event copied; 'done'; or 'stale' if the copy has expired, or would undo another replacement.
local journal, copy, totals = KEYS[1], KEYS[2], KEYS[3]
local counter, count, keepMs, after, upTo, most = unpack(ARGV, 1, 6)
if (redis.call('HGET', totals, counter) or '') ~= count then return 'stale' end
if after ~= '0' and redis.call('EXISTS', copy) == 0 then return 'stale' end

local oldest = redis.call('XRANGE', journal, '-', '+', 'COUNT', 1)[1]
if not oldest then return 'done' end

local texts = {}
for i = 7, #ARGV, 2 do texts[ARGV[i] .. '-0'] = ARGV[i + 1] end
local entries = redis.call('XRANGE', journal, '(' .. after .. '-0', upTo, 'COUNT', most)
for _, entry in ipairs(entries) do
  local id, fields = entry[1], entry[2]
  fields[4] = texts[id] or fields[4]
  redis.call('XADD', copy, id, unpack(fields))
  after = string.match(id, '^%d+')
end
-- A prune may be under way.
redis.call('XTRIM', copy, 'MINID', oldest[1])

if upTo ~= '+' or #entries == tonumber(most) then
  redis.call('PEXPIRE', copy, keepMs)
  return after
end
-- RENAME alone would free the old journal while everyone waits.
redis.call('UNLINK', journal)
redis.call('RENAME', copy, journal)
redis.call('PERSIST', journal)
redis.call('HINCRBY', totals, counter, 1)
return 'done'
