#!lua flags=allow-oom
-- Takes the shop's turn, or else the place next in line, so that its holder cannot simply take it again.
--   KEYS  turn, next turn
--   ARGV  the worker's token, lease in ms, how long the place in line lasts in ms
-- Returns 1 if the worker now holds the turn.
local turnKey, nextKey = KEYS[1], KEYS[2]
local token, leaseMs, placeMs = ARGV[1], ARGV[2], ARGV[3]

local holder, waiting = unpack(redis.call('MGET', turnKey, nextKey))
if holder == token or (not holder and (not waiting or waiting == token)) then
  redis.call('SET', turnKey, token, 'PX', leaseMs)
  if waiting == token then redis.call('DEL', nextKey) end
  return 1
end
if not waiting then redis.call('SET', nextKey, token, 'PX', placeMs) end
return 0
