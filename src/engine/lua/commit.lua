#!lua flags=allow-oom
-- Applies a commit's writes if its reads still hold. It knows nothing of what the writes mean.
--   KEYS  head, turn, lock, then the keys of each write in turn
--   ARGV  expected head, next head, the worker's token, the lock's token ('' if none is held),
--         then for each write: command, key type, number of keys, arguments per key, the arguments
-- Returns 1 if it committed, 0 if it lost, or the name of a key that has the wrong type.
-- Work in hand may pass maxmemory, since a full Redis could otherwise never be drained or pruned.
local headKey, turnKey, lockKey = KEYS[1], KEYS[2], KEYS[3]
local expectedHead, nextHead, token, lockToken = ARGV[1], ARGV[2], ARGV[3], ARGV[4]

local head, turn, lock = unpack(redis.call('MGET', headKey, turnKey, lockKey))
if (head or '') ~= expectedHead or (turn and turn ~= token) then return 0 end
if lockToken ~= '' and lock ~= lockToken then return 0 end

local function eachWrite(visit)
  local key, arg = 4, 5
  while arg <= #ARGV do
    local command, keyType, keys, width = ARGV[arg], ARGV[arg + 1], tonumber(ARGV[arg + 2]), tonumber(ARGV[arg + 3])
    arg = arg + 4
    for _ = 1, keys do
      if visit(command, keyType, KEYS[key], arg, arg + width - 1) == false then return KEYS[key] end
      key, arg = key + 1, arg + width
    end
  end
end

-- A script cannot roll back, so everything that could fail is checked before the first write.
local allowed = {}
local wrongKey = eachWrite(function(command, keyType, key, from, to)
  allowed[command] = allowed[command] or redis.acl_check_cmd(command, key, unpack(ARGV, from, to))
  if not allowed[command] then error(redis.error_reply('NOPERM the Redis user may not run ' .. command)) end
  local found = redis.call('TYPE', key).ok
  return found == keyType or found == 'none'
end)
if wrongKey then return wrongKey end

redis.call('SET', headKey, nextHead)
eachWrite(function(command, _, key, from, to) redis.call(command, key, unpack(ARGV, from, to)) end)
if turn then redis.call('DEL', turnKey) end
if lockToken ~= '' then redis.call('DEL', lockKey) end
return 1
