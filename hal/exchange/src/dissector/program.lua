-- The rest is the same for every ICD. It keeps to what Lua 5.2 to 5.4 have in common, so it has no bit operators.

local avbus = Proto("avbus", "Avionics buses by their ICD")
local afdx = Proto("avbus_afdx", "AFDX frames by their ICD")
local carried = Proto("avbus_udp", "AFDX message")
local interface_name = Field.new("frame.interface_name")
local encapsulation = Field.new("frame.encap_type")
local ENCAPSULATIONS = wtap_encaps or wtap

local FLAWLESS_WORD = 4
local MOST_IN_INFO = 6
local FUNCTIONAL = { [0x00] = "no-data", [0x03] = "normal", [0x0C] = "test", [0x30] = "ncd" }
local SSM = {
  bnr = { [0] = "failure", "ncd", "test", "normal" },
  bcd = { [0] = "normal", "ncd", "test", "normal" },
  discrete = { [0] = "normal", "ncd", "test", "failure" },
}
local RANK = { normal = 1, test = 2, ncd = 3, failure = 4, ["no-data"] = 5, invalid = 6 }

local own = {
  vl = ProtoField.uint16("avbus.vl", "Virtual link"),
  sn = ProtoField.uint8("avbus.sn", "Sequence number"),
  network = ProtoField.string("avbus.network", "Network"),
  word = ProtoField.uint32("avbus.word", "Word", base.HEX),
  label = ProtoField.string("avbus.label", "Label"),
  sdi = ProtoField.uint8("avbus.sdi", "SDI"),
  ssm = ProtoField.uint8("avbus.ssm", "SSM"),
  message = ProtoField.string("avbus.message", "Message"),
  status = ProtoField.string("avbus.status", "Status"),
}
local problem = ProtoExpert.new("avbus.problem", "Problem", expert.group.PROTOCOL, expert.severity.WARN)

-- Fields and directories

local fields, bus_by_path, macs, udp_ports = {}, {}, {}, {}
for _, field in pairs(own) do fields[#fields + 1] = field end

local function new_field(param)
  local filter, kind = "avbus." .. param.filter, param.shown_as
  if not param.values or (kind ~= "int32" and kind ~= "uint32") then return ProtoField[kind](filter, param.name) end
  local names = {}
  for raw, name in pairs(param.values) do names[tonumber(raw)] = name end
  return ProtoField[kind](filter, param.name, base.DEC, names)
end

local function word_address(label, sdi)
  return string.format("%03o %d", label, sdi)
end

for _, bus in ipairs(BUSES) do
  bus.directory = {}
  for _, path in ipairs(bus.paths) do bus_by_path[path] = bus end
  if bus.mac then macs[bus.mac] = true end
  for _, message in ipairs(bus.messages) do
    message.path = bus.name .. "/" .. message.name
    if message.address then
      bus.directory[bus.mac .. " " .. message.address] = { message = message }
      local port = message.address:match("udp (%d+)$")
      if port and #message.params > 0 then udp_ports[tonumber(port)] = true end
    end
    for part, word in ipairs(message.words or {}) do
      for sdi = word.sdi or 0, word.sdi or 3 do
        bus.directory[word_address(word.label, sdi)] = { message = message, part = part }
      end
    end
    for _, param in ipairs(message.params) do
      param.field = new_field(param)
      fields[#fields + 1] = param.field
    end
  end
end
avbus.fields = fields
avbus.experts = { problem }

local function interface()
  local field = interface_name()
  return field and tostring(field.value) or ""
end

-- A recording names each interface after its bus. In any other capture, an address must fit one bus alone.
local function find(address)
  local path = interface():gsub(":[AB]$", "")
  local bus = bus_by_path[path] or bus_by_path[path:gsub("~inline$", "")]
  if bus then return bus.directory[address], "not in the ICD" end
  if path:match("^[^/]+/[^/]+$") then return nil, "on a bus that is not in the ICD" end
  local found
  for _, candidate in ipairs(BUSES) do
    if found and candidate.directory[address] then return nil, "on several buses of the ICD" end
    found = found or candidate.directory[address]
  end
  return found, "not in the ICD"
end

-- Values

local function bits_of(number, low, count)
  return math.floor(number / 2 ^ low) % math.floor(2 ^ count)
end

local function mirrored(byte)
  local result = 0
  for place = 0, 7 do result = result * 2 + bits_of(byte, place, 1) end
  return result
end

local function has_odd_parity(number)
  local ones = 0
  for place = 0, 31 do ones = ones + bits_of(number, place, 1) end
  return ones % 2 == 1
end

local function word_status(payload, word)
  if payload:len() < word.byte + 4 then return "no-data" end
  local number = payload(word.byte, 4):uint()
  local label = word.natural and number % 256 or mirrored(number % 256)
  local is_ours = label == word.label and (not word.sdi or word.sdi == bits_of(number, 8, 2))
  return is_ours and has_odd_parity(number) and SSM[word.ssm][bits_of(number, 29, 2)] or "invalid"
end

local function worst(one, other)
  return RANK[one] >= RANK[other] and one or other
end

local function status_of(payload, param)
  local status, byte = "normal", param.status_byte
  if byte then status = byte >= payload:len() and "no-data" or FUNCTIONAL[payload(byte, 1):uint()] or "invalid" end
  if param.word then status = worst(status, word_status(payload, param.word)) end
  if param.fine then status = worst(status, word_status(payload, param.fine.word)) end
  return status
end

-- Each gives a raw value, or nil where the bits spell none. A field of over 32 bits gives an Int64 or a UInt64.
local codings = {}

function codings.unsigned(range, field)
  if field.width <= 4 then return bits_of(range:uint(), field.low, field.bits) end
  local number = range:uint64():lshift(64 - field.low - field.bits):rshift(64 - field.bits)
  return field.bits > 32 and number or number:lower()
end

function codings.signed(range, field)
  if field.bits > 32 then return range:int64():lshift(64 - field.low - field.bits):arshift(64 - field.bits) end
  local number, whole = codings.unsigned(range, field), math.floor(2 ^ field.bits)
  return number >= whole / 2 and number - whole or number
end

-- A 32-bit float has the fewest digits that give the same bits, as in busctl.
function codings.float(range, field)
  local real = range:float()
  if real ~= real or math.abs(real) == math.huge then return nil end
  for digits = 6, field.bits == 32 and 9 or 0 do
    local short = tonumber(string.format("%." .. digits .. "g", real))
    if Struct.pack(">f", short) == range:raw() then return short end
  end
  return real
end

function codings.bcd(range, field)
  local rest, number, weight = codings.unsigned(range, field), 0, 1
  for place, width in ipairs(field.digits) do
    local digit, radix = bits_of(rest, 0, width), place == field.sixty and 6 or 10
    if digit >= radix then return nil end
    rest, number, weight = bits_of(rest, width, 32), number + digit * weight, weight * radix
  end
  return field.signed and bits_of(range:uint(), 29, 2) == 3 and 0 - number or number
end

function codings.iso5(range, field)
  local rest, text = codings.unsigned(range, field), ""
  while rest > 0 do rest, text = bits_of(rest, 7, 32), text .. string.char(rest % 128) end
  return text
end

local function counted(range)
  local length = range(0, 2):uint()
  if length <= range:len() - 2 then return range:raw():sub(3, 2 + length) end
end

function codings.string(range)
  local text = counted(range)
  if text and not text:find("[\128-\255]") then return text end
end

function codings.opaque(range)
  return Struct.tohex(range:raw(), true)
end

function codings.counted(range)
  local bytes = counted(range)
  return bytes and (bytes == "" and "" or Struct.tohex(bytes, true))
end

local function joined(payload, coarse, fine)
  local rest = codings.unsigned(payload(fine.byte, fine.width), fine)
  if fine.negatives == "magnitude" and coarse < 0 then rest = -rest end
  if fine.negatives == "signed" and rest >= fine.steps then rest = rest - 2 * fine.steps end
  return coarse * fine.steps + rest
end

local function whole_text(raw)
  return type(raw) == "number" and string.format("%.0f", raw) or tostring(raw)
end

-- The value of a raw one, and its text.
local function value_of(param, raw)
  local kind = param.shown_as
  if kind == "string" then return raw, '"' .. raw:gsub("%c", " ") .. '"' end
  if kind == "bool" then return raw == 1, tostring(raw == 1) end
  if kind ~= "double" then
    local wide = kind == "int64" and Int64 or kind == "uint64" and UInt64
    return wide and type(raw) == "number" and wide(raw) or raw, whole_text(raw)
  end
  local real = type(raw) == "number" and raw or raw:tonumber()
  if param.turn then real = param.turn + (real - param.turn) % (2 ^ param.bits * (param.fine and param.fine.steps or 1)) end
  -- With 15 digits, 10132 steps of 0.1 equal the 1013.2 of a filter.
  if param.resolution then real = tonumber(string.format("%.15g", real * param.resolution + param.offset)) end
  return real, string.format("%.15g", real)
end

-- Adds a parameter to the tree, and gives its few words for the Info column.
local function add_param(tree, payload, param, is_flawed)
  local status = is_flawed and "invalid" or status_of(payload, param)
  local fine, item, text = param.fine
  if payload:len() < math.max(param.byte + param.width, fine and fine.byte + fine.width or 0) then
    status, text = worst(status, "no-data"), "no value"
    item = tree:add(payload(0, 0), "")
  else
    local range = payload(param.byte, param.width)
    local raw = codings[param.coding](range, param)
    if raw == nil then
      status, text, item = "invalid", "no value", tree:add(range, "")
    else
      if fine then raw = joined(payload, raw, fine) end
      local value, name = nil, param.values and param.values[whole_text(raw)]
      value, text = value_of(param, raw)
      text = name and name .. " (" .. text .. ")" or param.unit and text .. " " .. param.unit or text
      item = tree:add(param.field, range, value)
    end
  end
  if status ~= "normal" then text = text .. " [" .. status .. "]" end
  item:set_text(param.name .. ": " .. text)
  item:add(own.status, status):set_hidden()
  return param.name .. "=" .. text
end

local function add_params(tree, payload, message, is_flawed)
  local info = ""
  for place, param in ipairs(message.params) do
    local text = add_param(tree, payload, param, is_flawed)
    info = info .. (place == 1 and ": " .. text or place <= MOST_IN_INFO and ", " .. text or "")
  end
  return #message.params > MOST_IN_INFO and info .. ", ..." or info
end

-- What came in several packets is joined on the first pass, and kept by the number of its last one.

local pending, complete
function avbus.init() pending, complete = {}, {} end

local function whole_of(pinfo, title)
  local bytes = complete[pinfo.number]
  return bytes and ByteArray.new(bytes, true):tvb(title)
end

-- ARINC 429

local function pair_words(pinfo, entry, bytes)
  local message = entry.message
  local key = interface() .. " " .. message.path
  local other, now = pending[key], pinfo.rel_ts
  local is_timely = other and (not message.period and entry.part == 2 or message.period and now - other.time <= message.period / 2)
  if is_timely and other.part ~= entry.part then
    complete[pinfo.number], pending[key] = entry.part == 2 and other.bytes .. bytes or bytes .. other.bytes, nil
  else
    pending[key] = { part = entry.part, bytes = bytes, time = now }
  end
end

function avbus.dissector(packet, pinfo, root)
  if packet:len() < 4 then return 0 end
  local range = packet(0, 4)
  local number = range:uint()
  local label, sdi = mirrored(number % 256), bits_of(number, 8, 2)
  local entry, excuse = find(word_address(label, sdi))
  local info, tree = string.format("Label %03o", label), root:add(avbus, packet(), "ARINC 429")
  tree:add(own.word, range)
  tree:add(own.label, packet(3, 1), string.format("%03o", label))
  tree:add(own.sdi, packet(2, 1), sdi)
  tree:add(own.ssm, packet(0, 1), bits_of(number, 29, 2))
  local is_flawed = packet:len() > FLAWLESS_WORD
  if is_flawed then tree:add_proto_expert_info(problem, "The word had a flaw on the line") end
  if not has_odd_parity(number) then tree:add_proto_expert_info(problem, "Wrong parity") end
  if entry then
    local payload = packet
    if #entry.message.words > 1 then
      if not pinfo.visited and not is_flawed then pair_words(pinfo, entry, range:raw()) end
      payload = whole_of(pinfo, "Coarse and fine word")
    end
    tree:add(own.message, range, entry.message.path)
    info = info .. " " .. entry.message.path .. (payload and add_params(tree, payload, entry.message, is_flawed) or ", one of two words")
  else
    info = info .. ", " .. excuse
  end
  pinfo.cols.protocol, pinfo.cols.info = "ARINC 429", info
  return packet:len()
end

DissectorTable.get("wtap_encap"):add(ENCAPSULATIONS.USER0, avbus)

-- AFDX. Wireshark would mix the fragments of networks A and B, so they are joined here.

local DATA, EARLIEST_SEQUENCE_NUMBER, UDP, ICMP = 34, 59, 17, 1
local NETWORKS, ECHOES = { "A", "B" }, { [8] = "echo-request", [0] = "echo-reply" }

local function join_fragments(frame, pinfo, data, offset, has_more)
  local key = interface() .. frame(0, 12):raw() .. frame(18, 2):raw() .. frame(26, 8):raw()
  local before = offset == 0 and "" or pending[key]
  local bytes = before and #before == offset and before .. data:raw() or nil
  pending[key] = has_more and bytes or nil
  if not has_more then complete[pinfo.number] = bytes end
end

-- The IP data of a frame, or of all the fragments that it ends.
local function datagram_of(frame, pinfo, finish)
  local data, fragmentation = frame(DATA, finish - DATA), frame(20, 2):uint()
  local offset, has_more = 8 * bits_of(fragmentation, 0, 13), bits_of(fragmentation, 13, 1) == 1
  if offset == 0 and not has_more then return data:tvb() end
  if not pinfo.visited then join_fragments(frame, pinfo, data, offset, has_more) end
  return whole_of(pinfo, "AFDX datagram")
end

local function add_message(tree, frame, datagram)
  local protocol = frame(23, 1):uint()
  local service = protocol == UDP and "udp " .. datagram(2, 2):uint() or protocol == ICMP and ECHOES[datagram(0, 1):uint()]
  local destination = string.format("%d.%d.%d.%d", frame(30, 4):raw():byte(1, 4))
  local entry, excuse = find(table.concat({ frame(0, 4):uint(), frame(4, 2):uint(), destination, service or "" }, " "))
  if not entry then return ", " .. excuse end
  tree:add(own.message, datagram(), entry.message.path)
  local payload = datagram:len() > 8 and datagram(8):tvb()
  return " " .. entry.message.path .. (payload and add_params(tree, payload, entry.message) or "")
end

function afdx.dissector(frame, pinfo, root)
  local kind = encapsulation()
  if not kind or kind.value ~= ENCAPSULATIONS.ETHERNET or frame:len() <= DATA then return end
  if not macs[frame(0, 4):uint()] or frame(12, 2):uint() ~= 0x0800 then return end
  local vl, network = frame(4, 2):uint(), NETWORKS[bits_of(frame(11, 1):uint(), 5, 3)] or "?"
  local tree, info = root:add(avbus, frame(), "AFDX"), "VL " .. vl .. " " .. network
  tree:add(own.vl, frame(4, 2))
  tree:add(own.network, frame(11, 1), network)

  -- The number follows the IP data and any padding, and an FCS may follow it.
  local finish = 14 + frame(16, 2):uint()
  local place = math.max(finish, math.min(EARLIEST_SEQUENCE_NUMBER, frame:reported_len() - 1))
  if frame(14, 1):uint() ~= 0x45 or finish <= DATA or place >= frame:len() then
    tree:add_proto_expert_info(problem, "The frame is cut short, or its IP header is wrong")
    info = info .. ", malformed"
  else
    tree:add(own.sn, frame(place, 1))
    local datagram = datagram_of(frame, pinfo, finish)
    info = info .. " SN " .. frame(place, 1):uint()
    info = info .. (datagram and datagram:len() >= 8 and add_message(tree, frame, datagram) or ", fragment")
  end
  pinfo.cols.protocol, pinfo.cols.info = "AFDX", info
end

register_postdissector(afdx)

-- Keeps a protocol that happens to have a message's port from finding fault with it. Other traffic goes on to it.
local udp, earlier = DissectorTable.get("udp.port"), {}
function carried.dissector(data, pinfo, root)
  local mac = tostring(pinfo.dl_dst):gsub(":", "")
  if macs[tonumber(mac:sub(1, 8), 16)] then return data:len() end
  return earlier[pinfo.match_uint] and earlier[pinfo.match_uint]:call(data, pinfo, root) or 0
end

for port in pairs(udp_ports) do
  earlier[port] = udp:get_dissector(port)
  udp:add(port, carried)
end
