-- KEYS[3..]  market, seller, seller's inventory
local member = command.itemId .. '.' .. command.sellerId
if redis.call('EXISTS', KEYS[4]) == 0 then return reject('unknown_user') end
if redis.call('ZSCORE', KEYS[3], member) then return reject('already_listed') end
if redis.call('SREM', KEYS[5], command.itemId) == 0 then return reject('not_owned') end

redis.call('ZADD', KEYS[3], command.price, member)
return accept('item.listed')
