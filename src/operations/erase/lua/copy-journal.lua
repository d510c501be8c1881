#!lua
-- Copies some entries of the journal, changing the text of a few. A copy that is complete replaces the journal.
--   KEYS  journal, copy, the copy's lease
--   ARGV  the caller's token, for how many ms to renew the lease, the last event copied so far,
--         the last to copy or '+', how many entries at most, pairs of an event and a text
-- Returns the last event copied; 'done'; or 'stale' if the caller has lost the lease or the copy.
local journal, copy, lease = KEYS[1], KEYS[2], KEYS[3]
local token, leaseMs, after, upTo, most = unpack(ARGV, 1, 5)
if redis.call('GET', lease) ~= token then return 'stale' end
redis.call('PEXPIRE', lease, leaseMs)
if after == '0' then
  redis.call('UNLINK', copy)
elseif redis.call('EXISTS', copy) == 0 then
  return 'stale'
end

local oldest = redis.call('XRANGE', journal, '-', '+', 'COUNT', 1)[1]
if not oldest then return 'done' end

local texts = {}
for i = 6, #ARGV, 2 do texts[ARGV[i] .. '-0'] = ARGV[i + 1] end
local entries = redis.call('XRANGE', journal, '(' .. after .. '-0', upTo, 'COUNT', most)
for _, entry in ipairs(entries) do
  local id, fields = entry[1], entry[2]
  fields[4] = texts[id] or fields[4]
  redis.call('XADD', copy, id, unpack(fields))
  after = string.match(id, '^%d+')
end
-- A prune may be under way.
redis.call('XTRIM', copy, 'MINID', oldest[1])

if upTo ~= '+' or #entries == tonumber(most) then return after end
-- RENAME alone would free the old journal while everyone waits.
redis.call('UNLINK', journal)
redis.call('RENAME', copy, journal)
return 'done'
