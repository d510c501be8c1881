#!lua flags=allow-oom
-- Applies a commit's writes if its reads still hold. It knows nothing of what the writes mean.
--   KEYS  head, turn, lock, then the keys of each write in turn
--   ARGV  expected head, next head, the worker's token, the lock's token ('' if none is held),
--         then for each write: command, its probe, number of keys, arguments per key, the arguments
-- Returns 1 if it committed, 0 if it lost, or the name of a key that has the wrong type.
-- Work in hand may pass maxmemory, since a full Redis could otherwise never be drained or pruned.
local headKey, turnKey, lockKey = KEYS[1], KEYS[2], KEYS[3]
local expectedHead, nextHead, token, lockToken = ARGV[1], ARGV[2], ARGV[3], ARGV[4]

local head, turn, lock = unpack(redis.call('MGET', headKey, turnKey, lockKey))
if (head or '') ~= expectedHead or (turn and turn ~= token) then return 0 end
if lockToken ~= '' and lock ~= lockToken then return 0 end

-- Returns what `visit` first returns.
local function eachWrite(visit)
  local key, arg = 4, 5
  while arg <= #ARGV do
    local keys, width = tonumber(ARGV[arg + 2]), tonumber(ARGV[arg + 3])
    local found = visit(ARGV[arg], ARGV[arg + 1], key, key + keys - 1, arg + 4, width)
    if found then return found end
    key, arg = key + keys, arg + 4 + keys * width
  end
end

-- A script cannot roll back, so everything that could fail is checked before the first write.
local call, try, unpack, KEYS, ARGV = redis.call, redis.pcall, unpack, KEYS, ARGV
local objection = eachWrite(function(command, probe, firstKey, lastKey, arg, width)
  -- No write has a key after its second argument, and passing more would copy them all.
  if not redis.acl_check_cmd(command, KEYS[firstKey], unpack(ARGV, arg, arg + math.min(width, 2) - 1)) then
    return redis.error_reply('NOPERM the Redis user may not run ' .. command)
  end
  for key = firstKey, lastKey do
    local size = try(probe, KEYS[key])
    if type(size) == 'table' then return string.find(size.err, 'WRONGTYPE', 1, true) and KEYS[key] or size end
  end
end)
if objection then return objection end

call('SET', headKey, nextHead)
eachWrite(function(command, _, firstKey, lastKey, arg, width)
  for key = firstKey, lastKey do
    call(command, KEYS[key], unpack(ARGV, arg, arg + width - 1))
    arg = arg + width
  end
end)
if turn then redis.call('DEL', turnKey) end
if lockToken ~= '' then redis.call('DEL', lockKey) end
return 1
