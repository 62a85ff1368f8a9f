# Writes a movement log for `plugsync score` and `plugsync measure`. This is for Godot 3.
extends Reference

var _file := File.new()
var _start := OS.get_system_time_msecs() / 1e3 - OS.get_ticks_usec() / 1e6


func _init(path: String) -> void:
	if _file.open(path, File.WRITE) != OK:
		push_error("cannot write " + path)
	_file.store_line("time,id,x,y,z")


# Call this in each tick on the server, and in each frame on a client.
# `positions` has a Vector2 or a Vector3 for every entity's id.
func frame(positions: Dictionary) -> void:
	var time := _start + OS.get_ticks_usec() / 1e6
	for id in positions:
		var z: float = positions[id].z if positions[id] is Vector3 else 0.0
		_file.store_line("%.6f,%s,%f,%f,%f" % [time, id, positions[id].x, positions[id].y, z])
