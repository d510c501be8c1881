-- KEYS[3..]  market, seller, buyer, buyer's inventory
local member = command.itemId .. '.' .. command.sellerId
local funds = redis.call('HGET', KEYS[5], 'funds')
if not funds then return reject('unknown_user') end
local prices = redis.call('ZMSCORE', KEYS[3], member, command.itemId .. '.' .. command.buyerId)
local price = tonumber(prices[1])
if not price then return reject('not_listed') end
if command.buyerId == command.sellerId then return reject('own_listing') end
if price > command.maxPrice then return reject('price_above_max') end
if prices[2] or redis.call('SISMEMBER', KEYS[6], command.itemId) == 1 then return reject('already_owned') end
if tonumber(funds) < price then return reject('insufficient_funds') end

redis.call('HINCRBY', KEYS[5], 'funds', -price)
redis.call('HINCRBY', KEYS[4], 'funds', price)
redis.call('SADD', KEYS[6], command.itemId)
redis.call('ZREM', KEYS[3], member)
return accept('item.purchased', ',"price":' .. price)
