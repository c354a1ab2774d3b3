#pragma once

#include <string_view>

namespace weir::storage::valkey {

// The compare-and-swap on one bucket; see Swap and Verdict. It knows nothing of rules or floats.
// Its arguments are a ticket, and then triples.
//
// A writer that loses reserves the bucket for a second against later tickets, so the earliest
// writer wins at its next attempt and none starves. Safety never rests on that.
//
// A server that is out of memory refuses a script only at its first write, so this is never cut
// off halfway. Deletions come first so that they work even then.
inline constexpr std::string_view kSwapLua = R"lua(
local bucket, ticket = KEYS[1], ARGV[1]
local function now()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

-- Lists clients from the least recent, and forgets receipts past 512. The newer half is left in
-- its order, so that steady traffic doesn't rewrite the list.
local function remember(client)
  local list, size = redis.call('HGET', bucket, 'clients') or '', #client
  local at = string.find(list, client, 1, true)
  if at and at > #list - 256 * size then return end
  if at then list = list:sub(1, at - 1) .. list:sub(at + size) end
  if #list >= 512 * size then
    redis.call('HDEL', bucket, list:sub(1, size))
    list = list:sub(size + 1)
  end
  redis.call('HSET', bucket, 'clients', list .. client)
end

local rows, turn, expiry = unpack(redis.call('HMGET', bucket, 'rows', 'turn', 'expiry'))
if not rows then return 'missing' end
if #ARGV == 1 then
  -- WAIT covers only what came before this connection's last write, so make one.
  redis.pcall('HINCRBY', bucket, 'rows', 0)
elseif turn and turn < ticket and now() < tonumber(expiry) then
  return 'reserved'
end
for i = 2, #ARGV, 3 do
  if (redis.call('HGET', bucket, ARGV[i]) or '') ~= ARGV[i + 1] then
    redis.call('HSET', bucket, 'turn', ticket, 'expiry', now() + 1000)
    return 'outdated'
  end
end

local added = 0
for i = 2, #ARGV, 3 do
  if ARGV[i + 2] == '' then added = added - redis.call('HDEL', bucket, ARGV[i]) end
end
for i = 2, #ARGV, 3 do
  if ARGV[i + 2] ~= '' then
    local new = redis.call('HSET', bucket, ARGV[i], ARGV[i + 2])
    if #ARGV[i] == 8 then added = added + new else remember(ARGV[i]) end
  end
end
if added ~= 0 then redis.call('HINCRBY', bucket, 'rows', added) end
if turn and (turn == ticket or (turn < ticket and #ARGV > 1)) then
  redis.call('HDEL', bucket, 'turn', 'expiry')
end
return 'swapped'
)lua";

}  // namespace weir::storage::valkey
