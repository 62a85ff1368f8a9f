using System;
using System.Diagnostics;
using System.IO;

/// <summary>Writes a movement log for <c>plugsync score</c> and <c>plugsync measure</c>.</summary>
public sealed class MovementLog : IDisposable
{
    // The system's clock can be as coarse as 16 ms, so only the start comes from it.
    readonly double start = DateTimeOffset.UtcNow.ToUnixTimeMilliseconds() / 1e3;
    readonly Stopwatch watch = Stopwatch.StartNew();
    readonly StreamWriter file;
    double time;

    public MovementLog(string path) { file = new StreamWriter(path); file.WriteLine("time,id,x,y,z"); }

    /// <summary>Call this in each tick on the server, and in each frame on a client. Then call Add for every entity.</summary>
    public void BeginFrame() { file.Flush(); time = start + watch.Elapsed.TotalSeconds; }

    public void Add(object id, float x, float y, float z) =>
        file.WriteLine(FormattableString.Invariant($"{time:F6},{id},{x:R},{y:R},{z:R}"));

    public void Dispose() => file.Dispose();
}
