using System;
using Plugsync;

/// <summary>The game of coins.c: players run for a coin.</summary>
static class Coins
{
    const uint Runner = 0, Coin = 1;

    public struct World { public uint Round; }
    public struct Data { public uint Coins; }
    public struct Collected { public int Player; }

    public static readonly Config Config = new() { Name = "coins 1", Kinds = new[] { "Runner", "Coin" }, Players = 4, MaxEntities = 8 };

    static float CoinX(World world) => world.Round % 2 == 1 ? -90 : 90;

    public static void Step(Step<World, Data, Collected> step)
    {
        for (var index = step.Entities.Length - 1; index >= 0; index--)
        {
            ref var runner = ref step.Entities[index];
            if (runner.Kind != Runner) continue;
            if ((step.Players[runner.Owner] & Presence.Left) != 0)
            {
                step.Despawn(index);
                continue;
            }
            runner.Position.X += 3 * Math.Sign(step.Inputs[runner.Owner].Axes.X);
            if (runner.Position.X != CoinX(step.World)) continue;
            step.Emit(new Collected { Player = runner.Owner });
            step.Data[index].Coins++;
            step.World.Round++;
        }
        if (step.Entities.IsEmpty) step.Spawn(new Entity { Kind = Coin });
        step.Entities[0].Position.X = CoinX(step.World);
        for (var player = 0; player < step.Players.Length; player++)
        {
            if ((step.Players[player] & Presence.Joined) != 0)
                step.Spawn(new Entity { Kind = Runner, Flags = EntityFlags.Owned, Owner = player });
        }
    }
}
