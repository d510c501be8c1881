-- Put in front of each baseline script: replays a known id, and defines how a result is recorded.
--   KEYS[1], KEYS[2]  results, journal
--   ARGV[1]           the command as JSON
local command = cjson.decode(ARGV[1])
local digest = redis.sha1hex(ARGV[1])
local first = redis.call('HGET', KEYS[1], command.id)
if first then
  if first:sub(1, 40) == digest then return first:sub(41) end
  return '{"status":"rejected","reason":"id_conflict"}'
end

local function record(result)
  redis.call('HSET', KEYS[1], command.id, digest .. result)
  return result
end
local function reject(reason) return record('{"status":"rejected","reason":"' .. reason .. '"}') end
local function accept(event, facts)
  redis.call('XADD', KEYS[2], '*', event, ARGV[1])
  return record('{"status":"accepted"' .. (facts or '') .. '}')
end
local function now()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end
