#!lua flags=allow-oom
-- Replaces a job's data, unless that has changed or the job is gone.
--   KEYS  the job, the completed jobs, the erased digests
--   ARGV  the job's id, its data as it was read, its new data, then pairs of a command's id and its digests
-- Returns 1 if it did.
if redis.call('HGET', KEYS[1], 'data') ~= ARGV[2] then return 0 end
if not redis.call('ZSCORE', KEYS[2], ARGV[1]) then
  for i = 4, #ARGV, 2 do
    local earlier = redis.call('HGET', KEYS[3], ARGV[i])
    redis.call('HSET', KEYS[3], ARGV[i], earlier and earlier .. '\t' .. ARGV[i + 1] or ARGV[i + 1])
  end
end
redis.call('HSET', KEYS[1], 'data', ARGV[3])
return 1
