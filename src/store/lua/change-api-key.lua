-- Adds a named key, or removes it if the value is empty. The stamp is the field with an empty name.
local keys = KEYS[1]
local name, value, stamp, most = ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4])

if value == '' then
  if redis.call('HDEL', keys, name) == 0 then return 'missing' end
else
  if redis.call('HEXISTS', keys, name) == 1 then return 'exists' end
  if redis.call('HLEN', keys) > most then return 'full' end
  redis.call('HSET', keys, name, value)
end
redis.call('HSET', keys, '', stamp)
return 'changed'
