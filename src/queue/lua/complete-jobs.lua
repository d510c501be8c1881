-- Completes jobs. `forOneJob` is BullMQ's moveToFinished.
--   KEYS  those of moveToFinished, with any of the queue's keys in place of the job's
--   ARGV  the prefix of job keys, the time, then for each job: its id, its return value, its options as JSON
-- Returns its reply for each job.
local prefix, nowMs = ARGV[1], ARGV[2]
local keys, packed, replies = { unpack(KEYS) }, {}, {}

for i = 3, #ARGV, 3 do
  local id, returned, options = ARGV[i], ARGV[i + 1], ARGV[i + 2]
  packed[options] = packed[options] or cmsgpack.pack(cjson.decode(options))
  keys[12] = prefix .. id
  replies[#replies + 1] = forOneJob(keys, { id, nowMs, 'returnvalue', returned, 'completed', '0', prefix, packed[options] })
end
-- A queue with a global concurrency may have room again, and nothing else would tell the workers.
if redis.call('HEXISTS', KEYS[9], 'concurrency') == 1 then redis.call('ZADD', KEYS[14], 0, '0') end
return replies
