-- Fetches jobs until there is none or there are enough. `forOneJob` is BullMQ's moveToActive.
--   KEYS  those of moveToActive
--   ARGV  the prefix of job keys, the time, its options as JSON, the fewest and the most jobs, a budget in bytes
-- Returns its reply for each job, and then the reply that brought none, if it came to that. A job's reply has a
-- fifth entry above 0 if the job has a child that is pending or has failed.
local wait, active, prioritized, events, meta, marker = KEYS[1], KEYS[2], KEYS[3], KEYS[4], KEYS[9], KEYS[11]
local prefix, nowMs, options = ARGV[1], ARGV[2], cjson.decode(ARGV[3])
local args, lockMs = { prefix, nowMs, cmsgpack.pack(options) }, tostring(options.lockDuration)
local fewest, most, bytesLeft = tonumber(ARGV[4]), tonumber(ARGV[5]), tonumber(ARGV[6])

-- What moveToActive does to the next waiting job, without what it does for the queue as a whole.
local function takeWaiting()
  local id = redis.call('RPOPLPUSH', wait, active)
  if not id then return nil end
  -- A marker of BullMQ 4, which is no job.
  if string.sub(id, 1, 2) == '0:' then
    redis.call('LREM', active, 1, id)
    return nil
  end
  local job = prefix .. id
  redis.call('SET', job .. ':lock', options.token, 'PX', lockMs)
  redis.call('XADD', events, '*', 'event', 'active', 'jobId', id, 'prev', 'waiting')
  redis.call('HSET', job, 'processedOn', nowMs)
  redis.call('HINCRBY', job, 'ats', '1')
  return { redis.call('HGETALL', job), id, 0, 0 }
end

local replies, children, isUnlimited = {}, {}, false
repeat
  local reply = isUnlimited and takeWaiting() or forOneJob(KEYS, args)
  replies[#replies + 1] = reply
  if reply[1] == 0 then
    -- Each fetch sets the marker for the next. With nothing left, it would only cost a worker an empty fetch.
    if #replies > 1 and redis.call('EXISTS', wait, prioritized) == 0 then redis.call('ZREM', marker, '0') end
    break
  end
  -- The first job shows that the queue is not paused, and its due jobs now wait. Only a limit can stop the next.
  if #replies == 1 then
    local concurrency, rate = unpack(redis.call('HMGET', meta, 'concurrency', 'max'))
    isUnlimited = not (concurrency or rate)
  end
  children[#children + 1] = prefix .. reply[2] .. ':dependencies'
  children[#children + 1] = prefix .. reply[2] .. ':unsuccessful'
  for _, text in ipairs(reply[1]) do bytesLeft = bytesLeft - #text end
until #replies >= most or (#replies >= fewest and bytesLeft <= 0)

if #children > 0 and redis.call('EXISTS', unpack(children)) > 0 then
  for i = 1, #children / 2 do replies[i][5] = redis.call('EXISTS', children[2 * i - 1], children[2 * i]) end
end
return replies
