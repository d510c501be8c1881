#!lua flags=no-writes
-- Finds the commands that this user may not run on a key.
--   KEYS[1]  the key, which also stands in for every other argument
--   ARGV     the commands
local key, denied = KEYS[1], {}
for _, command in ipairs(ARGV) do
  local known, allowed = pcall(redis.acl_check_cmd, command, key, key, key, key)
  if not (known and allowed) then denied[#denied + 1] = command end
end
return denied
