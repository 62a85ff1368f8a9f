# The game of ../src/lib.rs on Godot 3's high-level multiplayer. The server sets a puppet variable,
# unreliably, in each physics tick, and the client draws the last value that it got.
extends Node

const RUNNERS := 4
const SPEED := 200.0
const TICKS_PER_TURN := 45
const LOGGER := "../../../examples/loggers/movement_log.gd"

var _velocities := PoolVector2Array()
var _log: Reference
var _seed := 0
var _tick := 0

puppet var positions := PoolVector2Array()
master var clients_stick := Vector2()


func _ready() -> void:
	var arguments := OS.get_cmdline_args()
	var peer := NetworkedMultiplayerENet.new()
	peer.set_bind_ip("127.0.0.1")
	var error := OK
	if arguments[0] == "server":
		error = peer.create_server(int(arguments[1]), 1)
		for _runner in RUNNERS:
			positions.append(Vector2())
			_velocities.append(Vector2())
	else:
		var address := arguments[1].split(":")
		error = peer.create_client(address[0], int(address[1]))
	if error != OK:
		get_tree().quit(1)
	get_tree().network_peer = peer
	Engine.target_fps = 250 if is_network_master() else 60
	_log = load(ProjectSettings.globalize_path("res://") + LOGGER).new(arguments[2])
	_seed = int(arguments[3])


func _physics_process(_delta: float) -> void:
	_tick += 1
	if is_network_master():
		for runner in RUNNERS:
			var stick := clients_stick if runner == 0 else _stick(runner)
			_velocities[runner] += 0.1 * (SPEED * stick.sign() - _velocities[runner])
			positions[runner] += _velocities[runner] / 60.0
		rset_unreliable("positions", positions)
		_write_log()
	elif not positions.empty():
		rset_unreliable_id(1, "clients_stick", _stick(0))


func _process(_delta: float) -> void:
	if not is_network_master():
		_write_log()


func _write_log() -> void:
	var by_id := {}
	for runner in positions.size():
		by_id[runner] = positions[runner]
	_log.frame(by_id)


func _stick(runner: int) -> Vector2:
	var turn := (_tick + 11 * runner) / TICKS_PER_TURN
	var mixed := (_seed % 65521 + 977 * runner + 31 * turn) % 65521
	for _round in 3:
		mixed = (mixed * mixed + 12345) % 65521
	return Vector2(mixed % 3 - 1, mixed / 3 % 3 - 1)
