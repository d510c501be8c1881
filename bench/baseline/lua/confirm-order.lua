-- KEYS[3..]  sale, holds, held orders
local quantity = redis.call('HGET', KEYS[5], command.orderId)
if not quantity then return reject('unknown_order') end
if tonumber(redis.call('ZSCORE', KEYS[4], command.orderId)) <= now() then return reject('order_expired') end

redis.call('ZREM', KEYS[4], command.orderId)
redis.call('HDEL', KEYS[5], command.orderId)
redis.call('HINCRBY', KEYS[3], 'held', -quantity)
return accept('order.confirmed')
