# Writes a movement log for `plugsync score` and `plugsync measure`. This is for Godot 4.
extends RefCounted

var _file: FileAccess
var _start := Time.get_unix_time_from_system() - Time.get_ticks_usec() / 1e6


func _init(path: String) -> void:
	_file = FileAccess.open(path, FileAccess.WRITE)
	_file.store_line("time,id,x,y,z")


# Call this in each tick on the server, and in each frame on a client.
# `positions` has a Vector2 or a Vector3 for every entity's id.
func frame(positions: Dictionary) -> void:
	var time := _start + Time.get_ticks_usec() / 1e6
	for id in positions:
		var z: float = positions[id].z if positions[id] is Vector3 else 0.0
		_file.store_line("%.6f,%s,%f,%f,%f" % [time, id, positions[id].x, positions[id].y, z])
	_file.flush()
