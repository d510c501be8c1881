#!lua flags=allow-oom
-- Notes what a running service asks for, forgets the services that have gone, and sets the lowest backlog limit.
--   KEYS  replicated, admission
--   ARGV  the service's field, its policy as JSON, for how many ms a policy counts that has no `lastsMs`
local time = redis.call('TIME')
local nowMs, own, lastsMs = time[1] * 1000 + math.floor(time[2] / 1000), cjson.decode(ARGV[2]), tonumber(ARGV[3])
local function lapsed(policy) return math.abs(nowMs - policy.atMs) > (policy.lastsMs or lastsMs) end
local function renew(field, policy)
  policy.atMs = nowMs
  redis.call('HSET', KEYS[1], field, cjson.encode(policy))
end

local services, stored = {}, redis.call('HGETALL', KEYS[1])
for i = 1, #stored, 2 do
  if string.find(stored[i], '^service:') then services[stored[i]] = cjson.decode(stored[i + 1]) end
  if stored[i] == 'required' then redis.call('HDEL', KEYS[1], 'required') end
end

-- If this service could not get through, perhaps nor could the others. They get time to come back.
local afterOutage = services[ARGV[1]] and lapsed(services[ARGV[1]])
services[ARGV[1]] = nil
renew(ARGV[1], own)

local maxBacklog = own.maxBacklog
for field, policy in pairs(services) do
  if lapsed(policy) and afterOutage then renew(field, policy) end
  if lapsed(policy) then redis.call('HDEL', KEYS[1], field) else maxBacklog = math.min(maxBacklog, policy.maxBacklog) end
end
redis.call('SET', KEYS[2], maxBacklog)
