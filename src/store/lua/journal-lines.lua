#!lua flags=no-writes
-- Picks single events out of the journal, until it has looked through enough bytes for one call.
--   KEYS  journal
--   ARGV  how many bytes, then the events' numbers
-- Returns an entry for each that holds only that event, or 0 where the journal lacks it.
local room, picked = tonumber(ARGV[1]), {}
local first, last, fields, starts = 1, 0

for i = 2, #ARGV do
  local number = tonumber(ARGV[i])
  if number < first or number > last then
    if room <= 0 then break end
    local entry = redis.call('XRANGE', KEYS[1], ARGV[i], '+', 'COUNT', 1)[1]
    first, last = 1, 0
    if entry then
      fields = entry[2]
      starts = { #(fields[3] == 'tagged' and string.match(fields[4], '^%d+:') or '') + 1 }
      repeat
        local lineEnd = string.find(fields[4], '\n', starts[#starts], true)
        starts[#starts + 1] = (lineEnd or #fields[4] + 1) + 1
      until not lineEnd
      last = tonumber(string.match(entry[1], '^%d+'))
      first, room = last - #starts + 2, room - #fields[4]
    end
  end
  if number < first or number > last then
    picked[i - 1] = 0
  else
    local at, text = number - first + 1, fields[4]
    local line = string.sub(text, 1, starts[1] - 1) .. string.sub(text, starts[at], starts[at + 1] - 2)
    picked[i - 1] = { ARGV[i], { fields[1], fields[2], fields[3], line } }
  end
end
return picked
