#!lua flags=allow-oom
-- Renews those of some leases that the caller holds.
--   KEYS  the leases
--   ARGV  the caller's token, for how many ms
for _, key in ipairs(KEYS) do
  if redis.call('GET', key) == ARGV[1] then redis.call('PEXPIRE', key, ARGV[2]) end
end
