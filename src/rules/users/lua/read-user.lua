#!lua flags=no-writes
-- Reads a user at one moment, with their assets and lists as far as those are asked for and short enough.
--   KEYS  the user, the shoppers, the user's inventory, their listings, the holdings by user, the holdings
--   ARGV  the user's id, the most assets to read, the most items and listings to read (-1 for none)
-- Returns name and funds, the shopper, each asset and its amount, the number of items and listings, and then the items
-- and the listings.
local userId = ARGV[1]
local from, to = '[' .. userId .. '\t', '(' .. userId .. '\n'
local assets = redis.call('ZLEXCOUNT', KEYS[5], from, to) <= tonumber(ARGV[2]) and {}
for i, field in ipairs(assets and redis.call('ZRANGEBYLEX', KEYS[5], from, to) or {}) do
  assets[2 * i - 1], assets[2 * i] = field:sub(#userId + 2), redis.call('HGET', KEYS[6], field)
end

local size = redis.call('SCARD', KEYS[3]) + redis.call('HLEN', KEYS[4])
local reply = { redis.call('HMGET', KEYS[1], 'name', 'funds'), redis.call('HGET', KEYS[2], userId), assets, size }
if size <= tonumber(ARGV[3]) then reply[5], reply[6] = redis.call('SMEMBERS', KEYS[3]), redis.call('HGETALL', KEYS[4]) end
return reply
