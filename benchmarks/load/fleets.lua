-- Fleets take turns: each asks, and reports its permit on its next turn. One fleet does the same alone.
-- Arguments: a file of tokens, one a line, and a prefix that makes this round's ids new.
local tokens, prefix = {}, nil
local steps = 0
local TURN = 2000

function init(args)
  for token in io.lines(args[1]) do
    tokens[#tokens + 1] = {Authorization = "Bearer " .. token}
  end
  prefix = args[2]
end

function request()
  local place, lap = steps % TURN, math.floor(steps / TURN)
  steps = steps + 1
  local id = prefix .. "-" .. place .. "-" .. math.floor(lap / 2)
  local body = ('{"id":"%s","agent":"agent-%d","run":"%s-%d","action":"tool","target":"service-1","cost":"0.005","args":{"order":%d}}')
    :format(id, place % 200, prefix, place % 200, steps)
  local path = lap % 2 == 0 and "/api/v1/permits" or "/api/v1/reports"
  return wrk.format("POST", path, tokens[place % #tokens + 1], body)
end
