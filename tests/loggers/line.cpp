// Logs a dot that moves 1.5 units in each of 50 frames.

#include <thread>

#include "../../examples/loggers/movement_log.hpp"

int main(int count, const char* const arguments[]) {
    if (count != 2) return 2;
    MovementLog log(arguments[1]);
    for (int frame = 0; frame < 50; frame++) {
        log.begin_frame();
        log.add("dot", 1.5 * frame, 0, 0);
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
}
