-- KEYS[3..]  sale, units by user, user, codes, holds, held orders
local line = command.lines[1]
local sale = redis.call('HMGET', KEYS[3], 'available', 'perUserLimit', 'price', 'payment', 'kind', 'startsAt', 'endsAt', 'paused')
if not sale[1] then return reject('unknown_sale') end
local nowMs = now()
if sale[6] and nowMs < tonumber(sale[6]) then return reject('not_started') end
if sale[7] and nowMs >= tonumber(sale[7]) then return reject('ended') end
if sale[8] then return reject('paused') end
local used = tonumber(redis.call('HGET', KEYS[4], command.userId) or 0)
if sale[2] and used + line.quantity > tonumber(sale[2]) then return reject('limit_reached') end
if tonumber(sale[1]) < line.quantity then return reject('sold_out') end
local total = line.quantity * tonumber(sale[3] or 0)
if sale[4] == 'wallet' then
  local funds = redis.call('HGET', KEYS[5], 'funds')
  if not funds then return reject('unknown_user') end
  if tonumber(funds) < total then return reject('insufficient_funds') end
  redis.call('HINCRBY', KEYS[5], 'funds', -total)
end

redis.call('HINCRBY', KEYS[3], 'available', -line.quantity)
redis.call('HSET', KEYS[4], command.userId, used + line.quantity)
local facts = ',"total":' .. total
if command.holdMs then
  redis.call('HINCRBY', KEYS[3], 'held', line.quantity)
  redis.call('ZADD', KEYS[7], nowMs + command.holdMs, command.id)
  redis.call('HSET', KEYS[8], command.id, line.quantity)
  return accept('order.held', facts)
end
if sale[5] == 'codes' then facts = facts .. ',"codes":' .. cjson.encode(redis.call('LPOP', KEYS[6], line.quantity)) end
return accept('order.confirmed', facts)
