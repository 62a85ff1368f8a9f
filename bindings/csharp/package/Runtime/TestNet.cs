#nullable enable
using System;
using System.Collections.Generic;
using System.Runtime.ExceptionServices;
using System.Runtime.InteropServices;

namespace Plugsync
{
    /// <summary>Runs a game's own loop for a server and several players, on an emulated network in virtual time.</summary>
    public sealed class TestNet<TWorld, TData, TEvent> : IDisposable
        where TWorld : unmanaged where TData : unmanaged where TEvent : unmanaged
    {
        readonly Dictionary<ulong, Game<TWorld, TData, TEvent>> games = new();
        readonly RulesCaller<TWorld, TData, TEvent> caller;
        ulong handle;

        /// <summary>Sets up the server and the players.</summary>
        public TestNet(Config config, Rules<TWorld, TData, TEvent> rules, TestOptions options)
        {
            var native = new Native.TestOptions
            {
                Network = options.Network,
                Module = options.Module,
                Seed = options.Seed,
                FrameHz = options.FrameHz,
                WarpThreshold = options.WarpThreshold,
                Players = options.Players,
            };
            caller = new(config, rules);
            caller.CheckOpened(Native.plugsync_test_open(ref caller.Config, ref native, out handle));
        }

        /// <summary>Runs for some virtual seconds. It throws if the rules do, or if the copies diverge.</summary>
        /// <param name="seconds">How long.</param>
        /// <param name="frame">The body of the loop, for a player or for <see cref="Recipient.Server"/>.</param>
        public void Run(double seconds, Action<int, Game<TWorld, TData, TEvent>> frame)
        {
            var result = FrameCaller.Run(handle, seconds, (player, lent) =>
            {
                if (!games.TryGetValue(lent, out var game)) games[lent] = game = new(lent, caller, isOwned: false);
                frame(player, game);
            });
            Native.Check(result, caller.Thrown);
        }

        /// <summary>A metric so far, such as jumps_hz or ball_reaction_ms. One that is undefined is NaN.</summary>
        public double Metric(string name)
        {
            Native.Check(Native.plugsync_test_metric(handle, Native.Text(name), out var value), caller.Thrown);
            return value;
        }

        /// <summary>Frees the server and the players.</summary>
        public void Dispose()
        {
            if (handle == 0) return;
            Native.Check(Native.plugsync_test_close(handle));
            handle = 0;
            caller.Dispose();
        }
    }

    /// <summary>Calls a loop's body for the library, and throws what that threw once the library has returned.</summary>
    internal sealed class FrameCaller
    {
        static readonly Native.FrameFn Delegate = Call;
        readonly Action<int, ulong> frame;
        ExceptionDispatchInfo? thrown;

        FrameCaller(Action<int, ulong> frame) => this.frame = frame;

        public static int Run(ulong net, double seconds, Action<int, ulong> frame)
        {
            var caller = new FrameCaller(frame);
            var context = GCHandle.Alloc(caller);
            var result = Native.plugsync_test_run(net, seconds, Marshal.GetFunctionPointerForDelegate(Delegate), GCHandle.ToIntPtr(context));
            context.Free();
            caller.thrown?.Throw();
            return result;
        }

        [MonoPInvokeCallback(typeof(Native.FrameFn))]
        static void Call(IntPtr context, int player, ulong game)
        {
            var caller = (FrameCaller)GCHandle.FromIntPtr(context).Target;
            try
            {
                if (caller.thrown == null) caller.frame(player, game);
            }
            catch (Exception thrown)
            {
                caller.thrown = ExceptionDispatchInfo.Capture(thrown);
            }
        }
    }
}
