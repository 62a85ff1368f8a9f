#nullable enable
using System;

namespace Plugsync
{
    /// <summary>What a game is. A host refuses a player whose config, or sizes of structs, differ.</summary>
    public sealed class Config
    {
        /// <summary>The game's name. Put a version in it.</summary>
        public string Name = "game";
        /// <summary>The names of the kinds of entity, for the metrics.</summary>
        public string[] Kinds = Array.Empty<string>();
        /// <summary>Ticks a second.</summary>
        public double TickHz = 60;
        /// <summary>How many players fit.</summary>
        public int Players = 2;
        /// <summary>How many entities fit.</summary>
        public int MaxEntities = 256;
    }

    /// <summary>How to host or join. By default only this machine can join.</summary>
    public sealed class Options
    {
        /// <summary>The host's module, with any attributes. The default is Smoothed(inner: Rollback), or Interpolation without rules.</summary>
        public string? Module;
        /// <summary>Where the host listens, such as 0.0.0.0:7777.</summary>
        public string? Listen;
        /// <summary>The host or host:port for the invite, if players reach this machine at another address.</summary>
        public string? PublicAddress;
        /// <summary>A network to emulate, such as 4g.</summary>
        public string? Network;
        /// <summary>A secret by which the host knows a player who drops, and joins again with the same options.</summary>
        public Guid PlayerKey = Guid.NewGuid();
        /// <summary>Whether the host takes no player's place.</summary>
        public bool IsDedicated;
    }

    /// <summary>A dedicated server and its players, on an emulated network in virtual time.</summary>
    public sealed class TestOptions
    {
        /// <summary>A preset, or a network in RON.</summary>
        public string Network = "4g";
        /// <summary>As <see cref="Options.Module"/>.</summary>
        public string? Module;
        /// <summary>It fixes everything.</summary>
        public ulong Seed = 1;
        /// <summary>Frames a second.</summary>
        public double FrameHz = 60;
        /// <summary>How far a step must be off to count as a jump.</summary>
        public double WarpThreshold = 5;
        /// <summary>How many play.</summary>
        public int Players = 2;
    }
}
