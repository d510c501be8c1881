-- KEYS  results, journal, sale, units
-- It counts first and takes that back on a rejection, so an accepted order costs five calls and no JSON.
local id, userId, saleId, quantity, limit = unpack(ARGV)
local first = redis.call('HGET', KEYS[1], id)
if first then return first end

local verdict = 'accepted'
if redis.call('HINCRBY', KEYS[4], userId, quantity) > tonumber(limit) then
  verdict = 'limit_reached'
elseif redis.call('HINCRBY', KEYS[3], 'available', '-' .. quantity) < 0 then
  verdict = 'sold_out'
  redis.call('HINCRBY', KEYS[3], 'available', quantity)
end
if verdict == 'accepted' then
  redis.call('XADD', KEYS[2], '*', 'id', id, 'userId', userId, 'saleId', saleId, 'quantity', quantity)
else
  redis.call('HINCRBY', KEYS[4], userId, '-' .. quantity)
end
redis.call('HSET', KEYS[1], id, verdict)
return verdict
