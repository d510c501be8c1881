#!lua flags=no-writes
-- Reads a user at one moment, with their assets and lists as far as those are asked for and short enough.
--   KEYS  the user, the shoppers, the user's inventory, their listings, their holdings
--   ARGV  the user's id, the most assets to read, the most items and listings to read (-1 for none)
-- Returns name and funds, the shopper, the assets, the number of items and listings, and then the items and the listings.
local size = redis.call('SCARD', KEYS[3]) + redis.call('HLEN', KEYS[4])
local assets = redis.call('HLEN', KEYS[5]) <= tonumber(ARGV[2]) and redis.call('HGETALL', KEYS[5])
local reply = { redis.call('HMGET', KEYS[1], 'name', 'funds'), redis.call('HGET', KEYS[2], ARGV[1]), assets, size }
if size <= tonumber(ARGV[3]) then reply[5], reply[6] = redis.call('SMEMBERS', KEYS[3]), redis.call('HGETALL', KEYS[4]) end
return reply
