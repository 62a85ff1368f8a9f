#pragma once
#include <chrono>
#include <fstream>
#include <locale>
#include <string>

// Writes a movement log for `plugsync score` and `plugsync measure`.
class MovementLog {
public:
    explicit MovementLog(const std::string& path) : file(path) {
        file.imbue(std::locale::classic());
        file << std::fixed << "time,id,x,y,z\n";
    }

    // Call this in each tick on the server, and in each frame on a client. Then call add for every entity.
    void begin_frame() {
        file.flush();
        time = std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
    }

    template <class Id> void add(const Id& id, double x, double y, double z) {
        file << time << ',' << id << ',' << x << ',' << y << ',' << z << '\n';
    }

private:
    std::ofstream file;
    double time = 0;
};
