-- Completes jobs. `forOneJob` is BullMQ's moveToFinished, which takes 15 calls. A plain job takes 4 here: it has no
-- parent, child or deduplication, and is simply kept or removed. The last always goes through BullMQ's script, which
-- also trims the queue's events and says when it is drained.
--   KEYS  those of moveToFinished, with any of the queue's keys in place of the job's
--   ARGV  the prefix of job keys, the time, then for each job: its id, its return value, its options as JSON
-- Returns its reply for each job.
local active, events, stalled, meta, completed, marker = KEYS[2], KEYS[4], KEYS[5], KEYS[9], KEYS[11], KEYS[14]
local prefix, nowMs = ARGV[1], ARGV[2]

local function append(list, ...)
  for i = 1, select('#', ...) do list[#list + 1] = (select(i, ...)) end
end

local jobs, lockKeys, children, decoded = {}, {}, {}, {}
for i = 3, #ARGV, 3 do
  local id, options = ARGV[i], ARGV[i + 2]
  decoded[options] = decoded[options] or cjson.decode(options)
  jobs[#jobs + 1] = { id = id, key = prefix .. id, returned = ARGV[i + 1], options = decoded[options], attempts = false }
  lockKeys[#jobs] = prefix .. id .. ':lock'
  append(children, prefix .. id .. ':dependencies', prefix .. id .. ':unsuccessful')
end

-- All that a damaged job can make fail comes before the first write, or the others would be left half completed.
local locks = #jobs > 1 and redis.call('EXISTS', unpack(children)) == 0 and redis.call('MGET', unpack(lockKeys))
for i = 1, locks and #jobs - 1 or 0 do
  local job = jobs[i]
  local keep = job.options.keepJobs
  if locks[i] == job.options.token and (keep.count == 0 or keep.count == -1) and not keep.age then
    local name, made, parentKey, parent, deduplication = unpack(redis.call('HMGET', job.key, 'name', 'atm', 'parentKey', 'parent', 'deid'))
    if name and not (parentKey or parent or deduplication) then job.attempts = made and tostring(made + 1) or '1' end
  end
end

local replies, ids, kept, gone = {}, {}, {}, {}
for i, job in ipairs(jobs) do
  local id, key = job.id, job.key
  if job.attempts and redis.call('LREM', active, '-1', id) == 1 then
    replies[i], ids[#ids + 1], gone[#gone + 1] = 0, id, lockKeys[i]
    if job.options.keepJobs.count == 0 then
      append(gone, key, key .. ':logs', key .. ':processed', key .. ':failed')
    else
      redis.call('HSET', key, 'atm', job.attempts, 'returnvalue', job.returned, 'finishedOn', nowMs)
      append(kept, nowMs, id)
    end
    redis.call('XADD', events, '*', 'event', 'completed', 'jobId', id, 'returnvalue', job.returned, 'prev', 'active')
  end
end
if #kept > 0 then redis.call('ZADD', completed, unpack(kept)) end
if #ids > 0 then
  redis.call('DEL', unpack(gone))
  redis.call('SREM', stalled, unpack(ids))
end

local keys = { unpack(KEYS) }
for i, job in ipairs(jobs) do
  if not replies[i] then
    keys[12] = job.key
    replies[i] = forOneJob(keys, { job.id, nowMs, 'returnvalue', job.returned, 'completed', '0', prefix, cmsgpack.pack(job.options) })
  end
end
-- A queue with a global concurrency may have room again, and nothing else would tell the workers.
if redis.call('HEXISTS', meta, 'concurrency') == 1 then redis.call('ZADD', marker, 0, '0') end
return replies
